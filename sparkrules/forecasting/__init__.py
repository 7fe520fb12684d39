"""How many rules a threshold will give."""
