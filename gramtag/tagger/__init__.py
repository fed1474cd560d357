"""The default tagger, and the code that it shares with the classic model of HMM.py.

Shared: base, baum_welch, compact_tables, conventions, explanation, interface, pretrained, settings,
storage, tokenizer and validation. The second stage, for lemmas and features, is analysis_lexicon,
lemma_rules and morphology*. The other modules are the default model, unused by --classic.
"""
