"""The default language identifier. classifier.py has its public class."""
