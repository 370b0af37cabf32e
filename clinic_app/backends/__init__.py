"""The database, the channel layer and the disk, made to behave alike on one machine and on many."""
