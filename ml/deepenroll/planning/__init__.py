"""What a coordinator does with screened patients: correct criteria, compare results and look ahead."""
