"""What is to be minimised: the loss and the options, as plain objects that own their facts."""
