"""Task lists: LIBERO's own, LIBERO-PRO's, LIBERO-Plus's and a user's. None imports a simulator."""
