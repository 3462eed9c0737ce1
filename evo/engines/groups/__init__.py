"""A symmetric game in which each of many seats decides once, and sees nothing.

Its payoffs depend only on the *head count*: how many seats take each action. So the rules are
played once for each head count that is needed, and a mixture's payoff is a multinomial mean over
them. A symmetric equilibrium (Nash, 1951) is found by growing a support of best responses (McMahan,
Gordon and Blum, 2003), and following logit equilibria on it (McKelvey and Palfrey, 1998).
"""
