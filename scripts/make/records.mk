# `make records-doc` rewrites the tables at the end of docs/records.md from those in the code.
RECORDS_MARK := <!-- The rest of this page is written by make records-doc. -->
.PHONY: records-doc check-records-doc check-alerts

$(BUILD)/records.md: docs/records.md $(BUILD)/sockfit
	$(Q){ sed '/^$(RECORDS_MARK)$$/q' $< && \
		printf '\n## Every field\n\n' && $(BUILD)/sockfit fields --markdown && \
		printf '\n## Every metric\n\n' && $(BUILD)/sockfit fields --metrics --markdown; } >$@

records-doc: $(BUILD)/records.md
	$(Q)cp $< docs/records.md

check-records-doc: $(BUILD)/records.md
	$(Q)diff -u docs/records.md $< || \
		{ echo 'docs/records.md is stale: run `make records-doc`' >&2; exit 1; }

check-alerts:
	$(Q)promtool test rules tests/prometheus/alerts.yml

# Peak memory and speed of `sockfit report`; needs 1 GB free in TMPDIR.
.PHONY: bench-report
bench-report: $(BUILD)/sockfit
	$(Q)PYTHONPATH=tests /usr/bin/python3 -m bench.report_memory
