"""Setting an assignment: a handout, starter code, a reference solution and a hidden test."""
