"""Evolutionary processes: how the make-up of a population changes, given a meta-game's payoffs.

There are N individuals in each population and K strategies. A batch has S independent populations
of each kind, which are called seeds. Nothing here knows any game's rules.
"""
