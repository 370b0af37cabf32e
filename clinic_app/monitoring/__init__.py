"""What operators and load balancers see: health, readiness, metrics and a log line for each request."""
