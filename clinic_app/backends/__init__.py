"""What Django needs in order to use PostgreSQL and Redis as it uses their one-machine counterparts."""
