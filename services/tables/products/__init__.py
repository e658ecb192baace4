"""Other products' exports. Each reader only translates into the columns of `log_columns`."""
