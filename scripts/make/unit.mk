# `make unit` runs every tests/unit/**/test_*.c under ASan and UBSan; UNIT=text picks some.
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
UNIT_LIBRARY := $(BUILD)/unit/libsockfit.a
UNIT_OBJECTS := $(patsubst %.c,$(BUILD)/unit/%.o, \
	$(filter-out user/main.c user/cmd/% user/kernel/%,$(USER_SOURCES)))
UNIT_SOURCES := $(shell find tests/unit -name 'test_*.c' -path '*$(UNIT)*' 2>/dev/null | sort)
UNIT_PROGRAMS := $(UNIT_SOURCES:%.c=$(BUILD)/unit/%)

.PHONY: unit
unit: $(UNIT_PROGRAMS)
	$(Q)for program in $^; do $$program || exit 1; done

$(UNIT_LIBRARY): $(UNIT_OBJECTS)
	$(Q)rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/unit/user/%.o: user/%.c
	$(say) CC "$< (sanitized)"
	@mkdir -p $(@D)
	$(Q)$(CC) $(USER_FLAGS) $(SANITIZE) -MMD -MP -c -o $@ $<

$(BUILD)/unit/tests/%: tests/%.c $(UNIT_LIBRARY)
	$(say) TEST $<
	@mkdir -p $(@D)
	$(Q)$(CC) $(USER_FLAGS) -Itests/unit $(SANITIZE) -MMD -MP -o $@ $< $(UNIT_LIBRARY) \
		$(USER_LIBS) -lcmocka

-include $(UNIT_OBJECTS:.o=.d) $(UNIT_PROGRAMS:=.d)
