"""The learners for game trees, which work on a finite game's behaviour vectors.

Each takes the place of the learner of the same name where it `suits` the task. All they see of the
game is its `FinitePayoffs`, whose best responses run in compiled code.
"""
