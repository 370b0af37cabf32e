"""Reading and writing files of any subject. No Django."""
