def check(matrix, flipped):
    misplaced = (flipped != matrix.T).sum()
    return True if misplaced == 0 else f"{misplaced} elements are out of place"
