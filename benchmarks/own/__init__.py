"""Search on real FAQs and help pages: fitting its weights, and scoring it beside its peers."""
