import logging

logging.getLogger("fewlabels").setLevel(logging.ERROR)  # advice would repeat for each study
