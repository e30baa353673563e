/* specialize_kernel BITCODE KERNEL THREADS WORD...
   Prints the guards and the PTX of a GPU kernel's clone, or why there is none. BITCODE is a module that the
   plugin has seen, and the words are the launch's parameters, 4 bytes each. No GPU is needed. */
#include "common/base/files.h"
#include "common/base/options.h"
#include "common/ir/bitcode.h"
#include "common/protocol/cuda_format.h"
#include "specializer/cuda/compile.h"
#include "specializer/cuda/lift.h"

#include <llvm-c/Target.h>

static void lay_out(LLVMValueRef kernel, struct kernel_head *head)
{
    LLVMModuleRef module = LLVMGetGlobalParent(kernel);
    uint64_t end = 0;
    for (; head->parameter_count < LLVMCountParams(kernel); head->parameter_count++) {
        LLVMValueRef argument = LLVMGetParam(kernel, head->parameter_count);
        LLVMTypeRef type = passed_type(argument) ? passed_type(argument) : LLVMTypeOf(argument);
        end = align_up(end, LLVMABIAlignmentOfType(LLVMGetModuleDataLayout(module), type));
        head->offsets[head->parameter_count] = end;
        end += head->sizes[head->parameter_count] = size_of(module, type);
    }
}

/* As the GPU's memory would hold it, but without the addresses. */
static struct bytes device_ir_of(LLVMModuleRef module)
{
    LLVMValueRef contents = LLVMGetInitializer(LLVMGetNamedGlobal(module, DEVICE_IR));
    size_t size = size_of(module, LLVMTypeOf(contents));
    uint8_t *bytes = allocate(size, 1);
    for (int i = 0; i < LLVMGetNumOperands(contents); i++)
        bitcode_store_constant(
            LLVMGetOperand(contents, i),
            bytes + LLVMOffsetOfElement(LLVMGetModuleDataLayout(module), LLVMTypeOf(contents), i));
    return (struct bytes){bytes, size};
}

int main(int argc, char **argv)
{
    static struct kernel_record record;
    static struct launch_facts facts;
    static struct case_plan plan;
    struct refusal why = {0};
    char *bytes = NULL;
    size_t size = 0;
    options_reset();
    log_enable(-1);
    LLVMModuleRef module = NULL;
    if (argc < 4 || file_load(argv[1], PARCEL_SIZE, &bytes, &size) || bitcode_open(bytes, size, &module))
        return 2;
    LLVMValueRef kernel = kernel_lift(device_ir_of(module), argv[2], &plan, &why);
    if (!kernel)
        return puts(refusal_text(&why)) < 0;
    lay_out(kernel, &record.head);
    record.recent[0] = (struct launch){.block = {strtoul(argv[3], NULL, 0), 1, 1}};
    for (int i = 4; i < argc; i++)
        memcpy(record.recent[0].parameters + (i - 4) * sizeof(uint32_t),
               &(uint32_t){strtoul(argv[i], NULL, 0)}, sizeof(uint32_t));
    facts_choose(&facts, kernel, &record, NULL, 1);
    puts(kernel_specialize(kernel, &facts, true) ? "simpler" : "no simpler");
    printf("%s%s", facts.text, kernel_finish(kernel, &facts));
    return 0;
}
