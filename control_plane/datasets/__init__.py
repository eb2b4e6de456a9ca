"""Banks made from tables of questions and answers."""
