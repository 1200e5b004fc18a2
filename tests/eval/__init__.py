# The recordings of the shop without a fault.
HEALTHY = tuple(f"healthy{number}" for number in range(5))
