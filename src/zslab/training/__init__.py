"""Lightning modules, and the embedders and models that they train."""
