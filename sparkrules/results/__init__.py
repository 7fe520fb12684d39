"""Result tables, and what can be done with them."""
