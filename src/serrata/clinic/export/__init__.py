"""The de-identified export, in the forms that the training and study commands read."""
