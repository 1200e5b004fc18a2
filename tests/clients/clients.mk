# make check-clients runs the editors, the model server and the profiler that are too large a
# download for `make check`. It needs micromamba.
CLIENTS = $(CACHE)/clients
CLIENT_PACKAGES = helix=25.07 code-server=4.114 py-spy=0.4 llama.cpp=9222=cpu* gguf=0.17

$(CLIENTS)/done: tests/clients/clients.mk
	@micromamba create -q -y -p $(@D) -c conda-forge $(patsubst %,'%',$(CLIENT_PACKAGES)) >/dev/null
	@touch $@

.PHONY: check-clients
check-clients: $(CLIENTS)/done
	@scripts/packages install build guest test clients
	@$(MAKE) -s $(JOBS) $(NPM)/done $(addprefix $(BUILD)/,dwell tests/dwell cases/lookup cases/fft)
	@OUT=$(BUILD)/guest-out/clients tests/guest -- env BUILD=$(abspath $(BUILD)) /usr/bin/python3 -B \
		tests/runner.py live.test_source.Source.test_the_tutorials_programs_are_recorded
	@OUT=$(BUILD)/guest-out/clients BUILD=$(BUILD) CLIENTS=$(CLIENTS) /usr/bin/python3 -B tests/runner.py clients
