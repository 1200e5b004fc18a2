# make check-servers runs the servers that take too long to fetch and start for `make check`.
# It needs micromamba.
MYSQL = $(CACHE)/mysql

$(MYSQL)/done: tests/servers/servers.mk
	@micromamba create -q -y -p $(@D) -c conda-forge mysql-server=9.6 mysql-client=9.6 >/dev/null
	@touch $@

.PHONY: check-servers
check-servers: $(MYSQL)/done
	@scripts/packages install build guest test servers
	@$(MAKE) -s $(JOBS) $(BUILD)/dwell
	@OUT=$(BUILD)/guest-out/servers tests/guest -t 1800 -- env BUILD=$(abspath $(BUILD)) \
		MYSQL=$(MYSQL) /usr/bin/python3 -B tests/runner.py servers
