"""The solvers' outer loops, and the certificate on which they all stop."""
