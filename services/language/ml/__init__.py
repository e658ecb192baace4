"""What the models are built from: hashed features, linear models and the LSTM."""
