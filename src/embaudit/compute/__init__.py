"""Search and distance sums: the only place that knows tiles, precision, threads and devices."""
