"""Labels that hold several things: tags, spans, and the labels of a group's rows."""
