import logging

logging.getLogger("fewlabels").addHandler(logging.NullHandler())  # advice would repeat each study
