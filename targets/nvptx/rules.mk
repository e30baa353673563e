# Clang compiles C for NVIDIA's GPUs with no toolkit.
APART += targets/nvptx/helpers.c
$(BUILD)/targets/nvptx/helpers.bc: targets/nvptx/helpers.c common/protocol/kernels.h
	@mkdir -p $(@D)
	$(CC) -std=c17 $(WARNINGS) -I. -O2 -ffreestanding -fno-convergent-functions --target=nvptx64-nvidia-cuda -march=sm_70 -nogpulib -emit-llvm -c $< -o $@

$(BUILD)/targets/nvptx/gpu.c.o: $(BUILD)/targets/nvptx/helpers.bc
$(BUILD)/targets/nvptx/gpu.c.o: private C17 += -Wa,-I$(BUILD)
