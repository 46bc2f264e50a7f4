"""What a trained model predicts with."""
