NATIVE_PROGRAMS += $(BUILD)/tests/profiled

$(BUILD)/tests/profiled: tests/native/profiled.go
	@GOCACHE=$(abspath $(BUILD))/go-cache GO111MODULE=off CGO_ENABLED=0 go build -o $@ $<
