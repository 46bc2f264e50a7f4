"""Newton's method and L-BFGS, for the L2 penalty.

Keerthi and DeCoste, *A Modified Finite Newton Method for Fast Solution of Large Scale Linear SVMs*
(2005); Nocedal, *Updating Quasi-Newton Matrices with Limited Storage* (1980).
"""
