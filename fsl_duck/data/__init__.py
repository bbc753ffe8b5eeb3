"""Tables: reading them, and turning them into the folds that models see."""
