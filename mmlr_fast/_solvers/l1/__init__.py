"""The proximal Newton method on a working set, for an L1 or elastic-net penalty.

Yuan, Ho and Lin, *An Improved GLMNET for L1-regularized Logistic Regression* (2012).
"""
