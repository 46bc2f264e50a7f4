"""Dual coordinate ascent, for the L2 penalty.

Hsieh, Chang, Lin, Keerthi and Sundararajan, *A Dual Coordinate Descent Method for Large-scale
Linear SVM* (2008); Shalev-Shwartz and Zhang, *Stochastic Dual Coordinate Ascent Methods for
Regularized Loss Minimization* (2013).
"""
