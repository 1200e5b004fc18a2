# make check-arm64 builds for arm64, with signed return addresses, and runs the core live tests in a
# guest. The emulator counts instructions only on its instruction clock, so counters get a second one.
ARM_ROOT = $(CACHE)/arm64
ARM_BUILD = $(abspath $(BUILD))/arm64
ARM_FLAGS = --sysroot=$(ARM_ROOT) -mbranch-protection=standard
ARM_ENV = PKG_CONFIG_SYSROOT_DIR=$(ARM_ROOT) GOARCH=arm64 \
	PKG_CONFIG_LIBDIR=$(ARM_ROOT)/usr/lib/aarch64-linux-gnu/pkgconfig:$(ARM_ROOT)/usr/share/pkgconfig
ARM_PROGRAMS = $(patsubst $(BUILD)/%,$(ARM_BUILD)/%,$(BUILD)/dwell $(WORKLOADS) $(ZOOM_PROGRAMS))
ARM_TESTS = live.test_accounting live.test_unwinding live.test_zoom arm64.unwinding
arm_guest = OUT=$(ARM_BUILD)/guest-out tests/guest -a $(ARM_ROOT) $(1) -t 5400 -- \
	env BUILD=$(ARM_BUILD) /usr/bin/python3 -B tests/runner.py

.PHONY: arm64 check-arm64
arm64:
	@scripts/packages install build guest test arm64
	@tests/arm64/sysroot $(ARM_ROOT)
	@$(ARM_ENV) $(MAKE) -s $(JOBS) BUILD=$(ARM_BUILD) WERROR=-Werror STRIP=aarch64-linux-gnu-strip \
		CC="aarch64-linux-gnu-gcc $(ARM_FLAGS)" CXX="aarch64-linux-gnu-g++ $(ARM_FLAGS)" \
		RUSTC="$(RUSTC) --target aarch64-unknown-linux-gnu --sysroot $(ARM_ROOT)/usr -C linker=aarch64-linux-gnu-gcc" \
		$(ARM_PROGRAMS)

check-arm64: arm64
	@$(call arm_guest) $(ARM_TESTS)
	@$(call arm_guest,-i) arm64.counters
