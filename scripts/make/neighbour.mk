# A second sockops program and its loader, for the tests of sharing a cgroup. Part of `make rig`.
rig: $(BUILD)/rig/neighbour $(BUILD)/rig/neighbour.bpf.o

$(BUILD)/rig/neighbour: tests/neighbour/neighbour.c tests/neighbour/shared.h
	$(say) CC $<
	@mkdir -p $(@D)
	$(Q)$(CC) -std=gnu11 $(WARNINGS) $(CFLAGS) -o $@ $< $(shell $(PKG_CONFIG) --cflags --libs libbpf)

$(BUILD)/rig/neighbour.bpf.o: tests/neighbour/neighbour.bpf.c tests/neighbour/shared.h
	$(say) BPF $<
	@mkdir -p $(@D)
	$(Q)$(CLANG) $(BPF_FLAGS) -c -o $@ $<

tidy/tests/neighbour/neighbour.bpf.c:
	$(Q)clang-tidy --quiet $(@:tidy/%=%) -- $(BPF_FLAGS) -fno-caret-diagnostics
