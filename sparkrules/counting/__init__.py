"""How many rows hold each itemset: blocks of rows, the kernels and the engines."""
