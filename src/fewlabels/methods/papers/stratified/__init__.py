"""Katariya et al.'s stratified loop, with each way of making strata."""
