"""Ask what evolves: check a request, choose its process, simulate it, and sum it up."""
