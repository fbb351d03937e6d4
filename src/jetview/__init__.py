from jetview.kernels.bank import GaborBank
