"""From a user's function to a game in extensive form: the decorator, chance and replay."""
