"""The methods of Katariya et al. and of Sawade et al."""
