"""One line segment per object in a mask or point set, with no tuning."""
