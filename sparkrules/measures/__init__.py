"""How strong a rule is, from its counts: the Fisher test and the other measures."""
