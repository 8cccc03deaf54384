"""What a model is asked, the key of each call, and how its reply is read."""
