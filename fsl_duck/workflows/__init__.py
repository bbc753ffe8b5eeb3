"""One module for each job that a user asks for. Each opens the warehouse only briefly."""
