"""What a result has to say, apart from where it is shown."""
