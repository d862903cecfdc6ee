"""Tables and other files, in and out."""
