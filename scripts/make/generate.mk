# `make generate` refreshes the parts of these files that come from the option, field and key
# tables. They are committed, so that a cross-build never has to run what it compiled.
GENERATED := $(wildcard packaging/man/*.scd packaging/completions/*)
GENERATOR := $(BUILD)/generate/generate

.PHONY: generate check-generated

generate: records-doc $(GENERATED:%=$(BUILD)/generate/%)
	$(Q)for file in $(GENERATED); do cp $(BUILD)/generate/$$file $$file; done

check-generated: $(GENERATED:%=$(BUILD)/generate/%)
	$(Q)for file in $(GENERATED); do diff -u $$file $(BUILD)/generate/$$file || \
		{ echo "$$file is stale: run 'make generate'" >&2; exit 1; }; done

$(BUILD)/generate/packaging/%: packaging/% $(GENERATOR)
	@mkdir -p $(@D)
	$(Q)$(GENERATOR) <$< >$@

$(GENERATOR): $(wildcard packaging/generate/*) $(filter-out %/user/main.o,$(USER_OBJECTS))
	$(say) LINK $@
	@mkdir -p $(@D)
	$(Q)$(CC) $(USER_FLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $(filter-out %.h,$^) $(USER_LIBS)
